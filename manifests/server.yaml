version: 1
name: server
description: A server's throughput, with a connection for each request and with one kept open.
vars: {requests: 200}
steps:
  load:
    stage: time
    inputs: {server: ./scripts/http_server.py, client: ./scripts/http_client.py}
    service:
      run: python3 $server $port
    subjects:
      reconnect: python3 $client $port $requests reconnect
      keep-alive: python3 $client $port $requests keep-alive
    metrics:
      throughput: {pattern: 'throughput (\S+)', unit: req/s, better: higher}
      latency: {pattern: 'median latency (\S+)', unit: ns, better: lower}
    judge: [throughput, latency]
    runs: 10
  gate:
    stage: publish-gate
    of: [load]
    require: {max_regression: 10%}
