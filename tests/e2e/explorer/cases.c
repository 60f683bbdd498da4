/* Small programs, chosen by the first argument. The tests look for the lines that end with a comment. */
#include <engine/explore.h>

/* NOLINTBEGIN: the faults are deliberate. */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static atomic_int flag, total;
static int plain;
static volatile int done;
static char text[64];
static int *block;
static int ends[2];
static union {
    uint64_t whole;
    uint32_t halves[2];
} mixed;

typedef void (*Body)(void);

static void *call(void *body)
{
    ((Body)body)();
    return NULL;
}

static pthread_t start(Body body)
{
    pthread_t thread;
    pthread_create(&thread, NULL, call, (void *)body);
    return thread;
}

static void together(Body one, Body other)
{
    pthread_t threads[] = { start(one), start(other) };
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

static void add_locked(void)
{
    pthread_mutex_lock(&first);
    plain++;
    pthread_mutex_unlock(&first);
}

static void set_flag(void)
{
    flag = 1;
}

static void deposit(void)
{
    explore_thread("teller");
    for (int round = 0; round < 3; round++) {
        explore_label("read the balance");
        pthread_mutex_lock(&first); /* reading */
        int balance = plain;
        pthread_mutex_unlock(&first);
        explore_label("write it back");
        pthread_mutex_lock(&first);
        plain = balance + 1;
        pthread_mutex_unlock(&first);
    }
}

static void bank(void)
{
    explore_name(&first, "account");
    together(deposit, deposit);
    printf("balance %d\n", plain);
    assert(plain == 6); /* balance */
}

static void add_plain(void)
{
    plain++; /* adding */
}

static void lost_update(void)
{
    together(add_plain, add_plain);
    assert(plain == 2);
}

static void copy_text(void)
{
    strncpy(text, "some words", sizeof text); /* copying */
}

static void measure_text(void)
{
    done = (int)strlen(text); /* measuring */
}

static void string_race(void)
{
    together(copy_text, measure_text);
}

static void publish_relaxed(void)
{
    plain = 1;
    if (done)
        atomic_thread_fence(memory_order_release);
    atomic_store_explicit(&flag, 1, memory_order_relaxed);
}

static void consume_relaxed(void)
{
    if (!atomic_load_explicit(&flag, memory_order_relaxed))
        return;
    atomic_thread_fence(memory_order_acquire);
    assert(plain == 1);
}

static void relaxed(void)
{
    together(publish_relaxed, consume_relaxed);
}

static void fenced(void)
{
    done = 1;
    relaxed();
}

static void set_half(void)
{
    __atomic_store_n(&mixed.halves[1], 1, __ATOMIC_SEQ_CST);
}

static void expect_half(void)
{
    assert(__atomic_load_n(&mixed.whole, __ATOMIC_SEQ_CST));
}

static void mixed_sizes(void)
{
    together(set_half, expect_half);
}

static void use_block(void)
{
    pthread_mutex_lock(&first);
    *block = 1; /* using */
    pthread_mutex_unlock(&first);
}

static void free_block(void)
{
    pthread_mutex_lock(&first);
    free(block); /* freeing */
    pthread_mutex_unlock(&first);
}

static void use_after_free(void)
{
    block = malloc(sizeof *block);
    together(use_block, free_block);
}

static void drop_block(void)
{
    pthread_mutex_lock(&first);
    block = NULL;
    pthread_mutex_unlock(&first);
}

static void null_pointer(void)
{
    block = &plain;
    together(use_block, drop_block);
}

static void expect_flag(void)
{
    assert(flag);
}

static void unjoined(void)
{
    start(set_flag);
    start(expect_flag);
}

static void exit_status(void)
{
    start(set_flag);
    exit(flag ? 3 : 0);
}

static void spin_locked(void)
{
    for (int round = 0; round < 2; round++) {
        while (atomic_exchange(&flag, 1))
            sched_yield();
        plain++;
        flag = 0;
    }
}

static void spinlock(void)
{
    together(spin_locked, spin_locked);
    assert(plain == 4);
}

static void poll_locked(void)
{
    for (int seen = 0; !seen; usleep(1000000)) {
        pthread_mutex_lock(&first);
        seen = plain;
        pthread_mutex_unlock(&first);
    }
}

static void polling(void)
{
    together(poll_locked, add_locked);
}

static void take_politely(pthread_mutex_t *one, pthread_mutex_t *other)
{
    for (pthread_mutex_lock(one); pthread_mutex_trylock(other); pthread_mutex_lock(one))
        pthread_mutex_unlock(one);
    plain++;
    pthread_mutex_unlock(other);
    pthread_mutex_unlock(one);
}

static void take_forwards(void)
{
    take_politely(&first, &second);
}

static void take_backwards(void)
{
    take_politely(&second, &first);
}

static void backing_off(void)
{
    together(take_forwards, take_backwards);
}

/* The failure needs a step by the other thread after the loop has ended. */
static void wait_in_section(void)
{
    pthread_mutex_lock(&first);
    while (!flag) {
        pthread_mutex_unlock(&first);
        pthread_mutex_lock(&first);
    }
    pthread_mutex_unlock(&first);
    assert(total != 1);
}

static void raise_in_section(void)
{
    pthread_mutex_lock(&first);
    flag = 1;
    pthread_mutex_unlock(&first);
    total = 1;
    total = 2;
}

static void after_waiting(void)
{
    together(wait_in_section, raise_in_section);
}

static void count_rounds(void)
{
    while (!flag)
        done++;
}

static void counting_loop(void)
{
    together(count_rounds, set_flag);
}

static void await_done(void)
{
    while (!done) /* awaiting */
        continue;
}

static void set_done(void)
{
    done = 1; /* setting */
}

static void plain_spin(void)
{
    together(await_done, set_done);
}

static void endless(void)
{
    for (;;)
        continue; /* computing */
}

static void toggling(void)
{
    for (;;)
        flag ^= 1;
}

static void work_for_ever(void)
{
    for (;; sleep(1))
        add_locked();
}

static void daemon_thread(void)
{
    start(work_for_ever);
    add_locked();
}

static void signal_change(void)
{
    add_locked();
    pthread_cond_signal(&changed);
}

static int wait_an_hour(void)
{
    struct timespec deadline = { time(NULL) + 3600 };
    pthread_mutex_lock(&first);
    int outcome = plain ? 0 : pthread_cond_timedwait(&changed, &first, &deadline);
    pthread_mutex_unlock(&first);
    assert(!outcome || time(NULL) >= deadline.tv_sec);
    return outcome;
}

static void unsignalled(void)
{
    assert(wait_an_hour() == ETIMEDOUT);
}

static void impatient(void)
{
    start(signal_change);
    assert(wait_an_hour() == 0);
}

static __thread int local = 7;

static void check_fresh(void)
{
    assert(local++ == 7);
    add_locked();
}

/* Each of these would differ in a second run, were it not undone. */
static void fresh_state(void)
{
    static char large[1 << 20];
    assert(rand() == 1804289383 && !getenv("SEEN") && !large[sizeof large - 1]++);
    setenv("SEEN", "1", 1);
    together(check_fresh, check_fresh);
}

static void write_a(void)
{
    assert(write(ends[1], "a", 1) == 1);
}

static void write_b(void)
{
    assert(write(ends[1], "b", 1) == 1);
}

static void through_pipe(void)
{
    assert(pipe(ends) == 0);
    together(write_a, write_b);
    assert(read(ends[0], text, 2) == 2 && *text == 'a');
}

static void blocking_read(void)
{
    assert(pipe(ends) == 0);
    start(write_a);
    assert(read(ends[0], text, 1) == 1); /* blocking */
}

static void leaves_file(void)
{
    if (open("left", O_CREAT | O_EXCL | O_WRONLY, 0600) >= 0)
        add_locked();
}

static void random_bytes(void)
{
    assert(getrandom(text, 1, 0) == 1);
}

static void reads_cycles(void)
{
    for (uint64_t bits = __builtin_ia32_rdtsc(); bits; bits /= 2)
        if (bits & 1)
            total++;
}

static void reads_process_id(void)
{
    srand(getpid());
    for (int rounds = rand() % 100; rounds; rounds--)
        total++;
}

static void forks(void)
{
    fork();
}

static void crowd(void)
{
    for (int i = 0; i < atoi(getenv("CROWD")); i++)
        pthread_join(start(add_locked), NULL);
}

static void early_destroy(void)
{
    pthread_t thread = start(add_locked);
    pthread_mutex_destroy(&first); /* destroying */
    pthread_join(thread, NULL);
}

static void destroyed(void)
{
    pthread_mutex_destroy(&first);
    add_locked();
}

static sem_t semaphore;

static void post(void)
{
    sem_post(&semaphore);
}

static void late_init(void)
{
    start(post);
    sem_init(&semaphore, 0, 0); /* setting up */
    sem_wait(&semaphore);
}

static void print_text(void)
{
    printf("%5.1f %*d %.*s %s\n", 0.5, 3, 4, 0, text, text + 1); /* printing */
}

static void printed_race(void)
{
    start(print_text);
    text[1] = 'a';
}

static void printed_apart(void)
{
    start(print_text);
    text[0] = 'a';
}

static void scan_number(void)
{
    sscanf("% 1 2", "%% %*d %d", &plain); /* scanning */
}

static void scanned_race(void)
{
    start(scan_number);
    plain = 1;
}

static void write_block(void)
{
    flag = 1;
    *block = 1;
}

static void early_unmap(void)
{
    block = mmap(NULL, sizeof *block, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    start(write_block);
    while (!flag)
        continue;
    munmap(block, sizeof *block);
}

static void add_under_stream(void)
{
    prctl(PR_SET_NAME, "adder");
    flockfile(stdout);
    plain++;
    funlockfile(stdout);
}

static void stream_lock(void)
{
    start(add_under_stream);
    add_under_stream();
}

static void count_cleanup(void *unused)
{
    total++;
}

/* A run that fails here leaves a handler pushed. */
static void exit_through_cleanup(void)
{
    pthread_cleanup_push(count_cleanup, NULL);
    assert(flag);
    pthread_exit(NULL);
    pthread_cleanup_pop(0);
}

static void cleanup_handler(void)
{
    together(exit_through_cleanup, set_flag);
    assert(total == 1);
}

/* Only a thread's late rounds can lose a deposit. */
static void deposit_often(void)
{
    for (int round = 0; round < 400; round++) {
        pthread_mutex_lock(&first);
        int balance = plain;
        if (round > 300) {
            pthread_mutex_unlock(&first);
            pthread_mutex_lock(&first);
        }
        plain = balance + 1;
        pthread_mutex_unlock(&first);
    }
}

static void busy_bank(void)
{
    pthread_t third = start(deposit_often);
    together(deposit_often, deposit_often);
    pthread_join(third, NULL);
    assert(plain == 1200);
}

static void writers_first(void)
{
    static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    pthread_rwlock_rdlock(&lock);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        Body body;
    } cases[] = {
#define CASE(name) { #name, name }
        CASE(bank),           CASE(lost_update),      CASE(string_race),
        CASE(relaxed),        CASE(fenced),           CASE(mixed_sizes),
        CASE(use_after_free), CASE(null_pointer),     CASE(unjoined),
        CASE(exit_status),    CASE(spinlock),         CASE(polling),
        CASE(backing_off),    CASE(after_waiting),    CASE(counting_loop),
        CASE(plain_spin),     CASE(await_done),       CASE(endless),
        CASE(toggling),       CASE(daemon_thread),    CASE(unsignalled),
        CASE(impatient),      CASE(fresh_state),      CASE(through_pipe),
        CASE(blocking_read),  CASE(leaves_file),      CASE(random_bytes),
        CASE(reads_cycles),   CASE(reads_process_id), CASE(forks),
        CASE(crowd),          CASE(early_destroy),    CASE(destroyed),
        CASE(late_init),      CASE(printed_race),     CASE(printed_apart),
        CASE(early_unmap),    CASE(stream_lock),      CASE(writers_first),
        CASE(scanned_race),   CASE(cleanup_handler),  CASE(busy_bank),
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (count == 2 && strcmp(arguments[1], cases[i].name) == 0) {
            cases[i].body();
            return 0;
        }
    }
    return 2;
}
/* NOLINTEND */
