/* Short forms for the tests of the commit stack. */
#pragma once

#include "tests/unit/check.h"

#include "fixtures/commit-stack/invariants.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cluster, cluster_free)

static inline Outcome put(Node *node, const char *map, uint64_t key, uint64_t value)
{
    Transaction tx = { &node->store };
    transaction_put(&tx, map, key, value);
    return transaction_commit(&tx);
}

static inline uint64_t get(Node *node, const char *map, uint64_t key)
{
    Transaction tx = { &node->store };
    uint64_t value = transaction_get(&tx, map, key);
    assert_int_equal(transaction_commit(&tx), SUCCESS);
    return value;
}

static inline void stand(Node *node)
{
    node_step_down(node, node->raft.term + 1);
    raft_time_out(&node->raft);
}

/* The name of the violation that the final checks find, or "". */
static inline void assert_verdict(Cluster *cluster, const Tickets *refused, const char *name)
{
    Violation violation = { "" };
    assert_int_equal(check_finished(cluster, refused, &violation), !*name);
    violation.text[strcspn(violation.text, ":")] = '\0';
    assert_string_equal(violation.text, name);
}

#define assert_sound(cluster) assert_verdict(cluster, &(Tickets){ 0 }, "")
