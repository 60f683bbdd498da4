#include "tests/unit/commit-stack/stack.h"

#define CUT(node) (1U << (node))

static void heartbeat(Cluster *cluster, int leader, unsigned cut_off)
{
    cluster_drain(cluster, cut_off);
    raft_tick(&cluster->nodes[leader].raft);
    cluster_drain(cluster, cut_off);
}

static Role role_after_standing(Cluster *cluster, int id, unsigned cut_off)
{
    stand(&cluster->nodes[id]);
    cluster_drain(cluster, cut_off);
    return cluster->nodes[id].raft.role;
}

static void ticks_elect_a_leader_whose_followers_apply_its_entries(void **state)
{
    g_autoptr(Cluster) cluster = cluster_new(3, ALL_GUARDS, NULL);
    Node *leader = cluster_settle(cluster);
    for (uint64_t key = 0; key < 20; key++)
        put(leader, "a", key, key + 1);
    cluster_drain(cluster, 0);
    for (Node *node = cluster->nodes; node < cluster->nodes + 3; node++) {
        assert_int_equal(get(node, "a", 19), 20);
        assert_int_equal(node->raft.commit_index, 0);
        assert_int_equal(put(node, "b", 1, 1), node == leader ? SUCCESS : NO_REPLICATE);
    }
    assert_sound(cluster);
}

static void a_signature_commits_only_with_a_majority(void **state)
{
    g_autoptr(Cluster) cluster = cluster_start(3, ALL_GUARDS, NULL);
    store_sign(&cluster->nodes[0].store);
    heartbeat(cluster, 0, CUT(1) | CUT(2));
    assert_int_equal(cluster->nodes[0].raft.commit_index, 1);
    heartbeat(cluster, 0, CUT(2));
    assert_int_equal(cluster->nodes[0].raft.commit_index, 2);
}

static void a_node_that_lacks_a_signature_gets_no_vote(void **state)
{
    g_autoptr(Cluster) cluster = cluster_start(3, ALL_GUARDS, NULL);
    store_sign(&cluster->nodes[0].store);
    cluster_drain(cluster, CUT(2));
    assert_int_equal(role_after_standing(cluster, 2, 0), CANDIDATE);
    assert_int_equal(role_after_standing(cluster, 1, 0), LEADER);
    assert_sound(cluster);
}

static void an_earlier_terms_signature_commits_only_with_a_later_one(void **state)
{
    g_autoptr(Cluster) cluster = cluster_start(3, ALL_GUARDS, NULL);
    Node *leader = cluster->nodes;
    store_sign(&leader->store);
    cluster_drain(cluster, CUT(0));
    assert_int_equal(role_after_standing(cluster, 0, 0), LEADER);
    assert_true(cluster->nodes[1].raft.log.count == 2 && leader->raft.commit_index == 1);
    store_sign(&leader->store);
    cluster_drain(cluster, 0);
    assert_int_equal(leader->raft.commit_index, 3);
}

static void a_deposed_leader_loses_what_it_wrote_alone(void **state)
{
    g_autoptr(Cluster) cluster = cluster_start(3, ALL_GUARDS, NULL);
    Node *old = &cluster->nodes[0], *new = &cluster->nodes[1];
    put(old, "a", 1, 1);
    store_sign(&old->store);
    assert_int_equal(role_after_standing(cluster, 1, CUT(0)), LEADER);
    put(new, "a", 2, 2);
    cluster_drain(cluster, CUT(0));
    heartbeat(cluster, 1, 0);
    assert_true(old->raft.role == FOLLOWER && get(old, "a", 1) == 0 && get(old, "a", 2) == 2);
    assert_sound(cluster);
}

typedef struct {
    GHashTable *leaders; /* by term, its leader's id + 1 */
    GArray *committed;   /* the hash of each entry that any node has committed */
} Watch;

static void watch_node(Watch *watch, Raft *raft)
{
    void *term = GSIZE_TO_POINTER(raft->term), *id = GINT_TO_POINTER(raft->id + 1);
    if (raft->role == LEADER && !g_hash_table_contains(watch->leaders, term))
        g_hash_table_insert(watch->leaders, term, id);
    assert_true(raft->role != LEADER || g_hash_table_lookup(watch->leaders, term) == id);
    while (watch->committed->len < raft->commit_index)
        g_array_append_vals(watch->committed, raft_entry_hash(raft, watch->committed->len + 1).bytes, 1);
    assert_true(raft->commit_index == 0 || hash_equal(raft_entry_hash(raft, raft->commit_index),
                                                      g_array_index(watch->committed, Hash, raft->commit_index - 1)));
}

static void disturb(Cluster *cluster, uint64_t *random, unsigned *cut_off)
{
    Node *node = &cluster->nodes[random_below(random, cluster->size)];
    uint64_t event = random_below(random, 100);
    if (event < 2)
        raft_time_out(&node->raft);
    else if (event < 4)
        *cut_off = random_below(random, 2) << node->raft.id;
    else if (event < 10)
        raft_tick(&node->raft);
    else if (event < 20)
        put(node, "a", event, *random);
    else if (event < 28)
        store_sign(&node->store);
    else
        cluster_deliver(cluster, random_below(random, 6), event < 33 ? ~0U : *cut_off);
}

/* A committed signature holds the root of all before it, so equal signatures mean equal logs. */
static void a_lossy_network_never_gives_two_leaders_or_two_commitments(void **state)
{
    size_t terms = 0, commitments = 0;
    for (uint64_t seed = 0; seed < 60; seed++) {
        g_autoptr(Cluster) cluster = cluster_new(seed % 2 ? 3 : 5, ALL_GUARDS, NULL);
        g_autoptr(GHashTable) leaders = g_hash_table_new(NULL, NULL);
        g_autoptr(GArray) committed = g_array_new(false, false, sizeof(Hash));
        uint64_t random = seed;
        unsigned cut_off = 0;
        for (int step = 0; step < 600; step++) {
            disturb(cluster, &random, &cut_off);
            for (int id = 0; id < cluster->size; id++)
                watch_node(&(Watch){ leaders, committed }, &cluster->nodes[id].raft);
        }
        assert_sound(cluster);
        terms += g_hash_table_size(leaders);
        commitments += committed->len;
    }
    assert_true(terms > 120 && commitments > 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_elect_a_leader_whose_followers_apply_its_entries),
        cmocka_unit_test(a_signature_commits_only_with_a_majority),
        cmocka_unit_test(a_node_that_lacks_a_signature_gets_no_vote),
        cmocka_unit_test(an_earlier_terms_signature_commits_only_with_a_later_one),
        cmocka_unit_test(a_deposed_leader_loses_what_it_wrote_alone),
        cmocka_unit_test(a_lossy_network_never_gives_two_leaders_or_two_commitments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
