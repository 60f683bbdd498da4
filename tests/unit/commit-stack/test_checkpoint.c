#include "tests/unit/check.h"

#include "fixtures/commit-stack/checkpoint.h"

#include <stdatomic.h>

typedef struct {
    Checkpoints *points;
    atomic_int stage;
} Walk;

static void *walk_through(void *data)
{
    Walk *walk = data;
    static const char *const names[] = { "first", "second", "first" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        walk->stage++;
        checkpoint_pass(walk->points, names[i]);
    }
    return NULL;
}

static void a_thread_is_held_at_each_armed_checkpoint_and_others_pass(void **state)
{
    Walk walk = { checkpoints_new() };
    pthread_t thread;
    checkpoint_arm(walk.points, "first");
    pthread_create(&thread, NULL, walk_through, &walk);
    assert_true(checkpoint_await(walk.points, "first"));
    checkpoint_pass(walk.points, "first");
    assert_int_equal(walk.stage, 1);

    checkpoint_arm(walk.points, "second");
    checkpoint_release(walk.points, "first");
    checkpoint_arm(walk.points, "first");
    assert_true(checkpoint_await(walk.points, "second"));
    assert_int_equal(walk.stage, 2);
    checkpoint_release(walk.points, "second");
    assert_true(checkpoint_await(walk.points, "first"));
    assert_int_equal(walk.stage, 3);
    checkpoint_release(walk.points, "first");
    pthread_join(thread, NULL);
    checkpoints_free(walk.points);
}

static void a_released_checkpoint_holds_nobody(void **state)
{
    Checkpoints *points = checkpoints_new();
    checkpoint_arm(points, "first");
    checkpoint_release(points, "first");
    checkpoint_pass(points, "first");
    assert_false(checkpoint_await(points, "first") || checkpoint_await(points, "never armed"));
    checkpoints_free(points);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_is_held_at_each_armed_checkpoint_and_others_pass),
        cmocka_unit_test(a_released_checkpoint_holds_nobody),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
