"""usage: http_client.py PORT REQUESTS reconnect|keep-alive. Prints requests a second and the latency in ns."""

import sys
import time
from http.client import HTTPConnection

port, requests, mode = sys.argv[1:]
connection = HTTPConnection("127.0.0.1", int(port))
latencies_ns = []
for _ in range(int(requests)):
    start_ns = time.monotonic_ns()
    connection.request("GET", "/")
    if connection.getresponse().read() != b"ok":
        sys.exit("wrong answer")
    if mode == "reconnect":
        connection.close()
    latencies_ns.append(time.monotonic_ns() - start_ns)
print("throughput", 1e9 * len(latencies_ns) / sum(latencies_ns))
print("median latency", sorted(latencies_ns)[len(latencies_ns) // 2])
