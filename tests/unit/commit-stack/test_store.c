#include "tests/unit/commit-stack/stack.h"

static void a_transaction_sees_one_snapshot_and_its_own_writes(void **state)
{
    g_autoptr(Cluster) cluster = cluster_start(1, ALL_GUARDS, NULL);
    Node *node = cluster->nodes;
    put(node, "b", 1, 10);
    Transaction tx = { &node->store };
    transaction_put(&tx, "a", 1, 5);
    put(node, "b", 1, 11);
    assert_int_equal(transaction_get(&tx, "a", 1), 5);
    assert_int_equal(transaction_get(&tx, "b", 1), 10);
    assert_int_equal(get(node, "a", 1), 0);
    assert_int_equal(transaction_commit(&tx), CONFLICT);
    assert_int_equal(get(node, "a", 1), 0);
    assert_sound(cluster);
}

static void only_a_changed_read_conflicts(void **state)
{
    g_autoptr(Cluster) cluster = cluster_start(1, ALL_GUARDS, NULL);
    Node *node = cluster->nodes;
    Transaction absent = { &node->store }, other = { &node->store }, blind = { &node->store };
    transaction_put(&absent, "a", 2, transaction_get(&absent, "a", 1));
    transaction_put(&other, "a", 3, transaction_get(&other, "a", 4) + 7);
    transaction_put(&blind, "a", 1, 8);
    put(node, "a", 1, 9);
    assert_int_equal(transaction_commit(&absent), CONFLICT);
    assert_int_equal(transaction_commit(&other), SUCCESS);
    assert_int_equal(transaction_commit(&blind), SUCCESS);
    assert_true(get(node, "a", 3) == 7 && get(node, "a", 1) == 8);
}

static void a_rollback_makes_those_conflict_whose_map_lost_a_state(void **state)
{
    g_autoptr(Cluster) cluster = cluster_start(1, ALL_GUARDS, NULL);
    Node *node = cluster->nodes;
    put(node, "a", 1, 1);
    Transaction same_map = { &node->store }, other_map = { &node->store };
    transaction_put(&same_map, "a", 2, 2);
    transaction_put(&other_map, "b", 2, 2);
    stand(node);
    assert_int_equal(transaction_commit(&same_map), CONFLICT);
    assert_int_equal(transaction_commit(&other_map), NO_REPLICATE);
    assert_true(node->store.version == 1 && node->store.epoch == 1 && node->store.next_term == 4);
}

static void a_read_from_before_a_compaction_conflicts(void **state)
{
    g_autoptr(Cluster) cluster = cluster_start(1, ALL_GUARDS, NULL);
    Node *node = cluster->nodes;
    Transaction tx = { &node->store };
    transaction_get(&tx, "a", 1);
    put(node, "b", 1, 1);
    store_sign(&node->store);
    assert_int_equal(store_map(&node->store, "b")->states.count, 1);
    transaction_get(&tx, "b", 2);
    assert_int_equal(transaction_commit(&tx), CONFLICT);
    assert_true(node->store.compacted == 3 && node->store.last_committable == 3);
}

/* The model is two arrays: what was written, and what was so at the last signature. */
static void an_election_keeps_exactly_what_was_signed(void **state)
{
    static const char *const maps[] = { "z", "a", "m" };
    g_autoptr(Cluster) cluster = cluster_start(1, ALL_GUARDS, NULL);
    Node *node = cluster->nodes;
    uint64_t written[9] = { 0 }, kept[9] = { 0 }, random = 3;
    for (uint64_t step = 1; step <= 300; step++) {
        uint64_t choice = random_below(&random, COUNT_OF(written) + 2);
        if (choice < COUNT_OF(written)) {
            assert_int_equal(put(node, maps[choice % 3], choice / 3, written[choice] = step), SUCCESS);
        } else if (choice == COUNT_OF(written)) {
            assert_int_equal(store_sign(&node->store), SUCCESS);
            memcpy(kept, written, sizeof kept);
        } else {
            stand(node);
            memcpy(written, kept, sizeof kept);
        }
        for (size_t i = 0; i < COUNT_OF(written); i++)
            assert_int_equal(get(node, maps[i % 3], i / 3), written[i]);
    }
    assert_sound(cluster);
}

static void without_guard_a_one_thread_can_play_the_stall(void **state)
{
    g_autoptr(Cluster) cluster = cluster_start(1, GUARD_B | GUARD_C, NULL);
    Node *node = cluster->nodes;
    Transaction tx = { &node->store };
    transaction_put(&tx, "a", 1, 1);
    stand(node);
    assert_int_equal(transaction_commit(&tx), NO_REPLICATE);
    assert_int_equal(get(node, "a", 1), 1);
    assert_int_equal(put(node, "a", 2, 2), SUCCESS);
    assert_int_equal(store_sign(&node->store), SUCCESS);
    assert_true(node->store.version == 4 && node->store.pending.count == 2 && node->raft.log.count == 1);
    assert_verdict(cluster, &(Tickets){ 0 }, "stall");
    stand(node);
    assert_int_equal(get(node, "a", 1), 0);
    assert_sound(cluster);
}

static void an_election_before_the_first_commit_keeps_the_log_and_leaves_no_hole(void **state)
{
    g_autoptr(Cluster) cluster = cluster_new(1, ALL_GUARDS, NULL);
    Node *node = cluster->nodes;
    assert_int_equal(put(node, "a", 1, 1), NO_REPLICATE);
    raft_time_out(&node->raft);
    put(node, "a", 1, 1);
    Claim claim;
    assert_true(store_claim(&node->store, FIRST_TERM, &claim));
    stand(node);
    assert_int_equal(store_commit(&node->store, claim), NO_REPLICATE);
    assert_int_equal(get(node, "a", 1), 1);
    assert_sound(cluster);
}

static void the_final_checks_notice_each_kind_of_damage(void **state)
{
    static const char *const names[] = {
        "", "refused write", "lost write", "unlogged write", "wrong root", "history ahead", "ghost entry",
    };
    for (size_t damage = 0; damage < COUNT_OF(names); damage++) {
        g_autoptr(Cluster) cluster = cluster_start(1, ALL_GUARDS, NULL);
        Node *node = cluster->nodes;
        put(node, TICKET_MAP, 5, 1);
        Map *map = store_map(&node->store, TICKET_MAP);
        if (damage == 2)
            map_roll_back(map, 1);
        if (damage == 3)
            map_apply(map, 2, &(Write){ map->name, 5, 2 }, 1);
        if (damage == 4)
            merkle_cut(&node->history.tree, 1);
        if (damage == 4 || damage == 5)
            merkle_append(&node->history.tree, "x", 1);
        if (damage == 6)
            store_roll_back(&node->store, (TxId){ 2, 1 }, 2);
        assert_verdict(cluster, &(Tickets){ &(uint64_t){ 5 }, damage == 1 }, names[damage]);
    }
}

static void the_running_checks_notice_a_changed_commitment(void **state)
{
    g_autoptr(Cluster) cluster = cluster_start(1, ALL_GUARDS, NULL);
    Witness witness = { 0 };
    Violation violation;
    assert_true(check_running(cluster->nodes, &witness, &violation));
    cluster->nodes->raft.log.items[0]->writes[0].value++;
    assert_false(check_running(cluster->nodes, &witness, &violation));
    assert_true(g_str_has_prefix(violation.text, "broken commitment"));
    merkle_append(&cluster->nodes->history.tree, "x", 1);
    assert_false(check_running(cluster->nodes, &witness, &violation));
    assert_true(g_str_has_prefix(violation.text, "history ahead"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_transaction_sees_one_snapshot_and_its_own_writes),
        cmocka_unit_test(only_a_changed_read_conflicts),
        cmocka_unit_test(a_rollback_makes_those_conflict_whose_map_lost_a_state),
        cmocka_unit_test(a_read_from_before_a_compaction_conflicts),
        cmocka_unit_test(an_election_keeps_exactly_what_was_signed),
        cmocka_unit_test(without_guard_a_one_thread_can_play_the_stall),
        cmocka_unit_test(an_election_before_the_first_commit_keeps_the_log_and_leaves_no_hole),
        cmocka_unit_test(the_final_checks_notice_each_kind_of_damage),
        cmocka_unit_test(the_running_checks_notice_a_changed_commitment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
