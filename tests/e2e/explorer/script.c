/* Runs each argument as a thread. A script is a series of two-character operations, which schedule_model.py defines. */
#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

enum {
    OBJECTS = 3,
    MAX_THREADS = 8,
};

static pthread_mutex_t mutexes[OBJECTS];
static pthread_rwlock_t rwlocks[OBJECTS];
static pthread_cond_t conditions[OBJECTS];
static sem_t semaphores[OBJECTS];
static pthread_barrier_t barrier;
static atomic_int variables[OBJECTS];
static volatile int racy[OBJECTS];

/* Returns the thread's flag after the operation. */
static bool perform(char operation, int object, bool flag)
{
    const struct timespec deadline = { 0 };
    int expected = 0;
    switch (operation) {
    case 'L':
        return pthread_mutex_lock(&mutexes[object]) || flag;
    case 'T':
        return pthread_mutex_trylock(&mutexes[object]);
    case 'U':
        return pthread_mutex_unlock(&mutexes[object]) || flag;
    case 'R':
        return pthread_rwlock_rdlock(&rwlocks[object]) || flag;
    case 'Q':
        return pthread_rwlock_tryrdlock(&rwlocks[object]);
    case 'W':
        return pthread_rwlock_wrlock(&rwlocks[object]) || flag;
    case 'Y':
        return pthread_rwlock_trywrlock(&rwlocks[object]);
    case 'X':
        return pthread_rwlock_unlock(&rwlocks[object]) || flag;
    case 'C':
        return pthread_cond_wait(&conditions[0], &mutexes[object]) || flag;
    case 'D':
        return pthread_cond_timedwait(&conditions[0], &mutexes[object], &deadline);
    case 'S':
        return pthread_cond_signal(&conditions[0]) || flag;
    case 'B':
        return pthread_cond_broadcast(&conditions[0]) || flag;
    case 'P':
        return sem_wait(&semaphores[object]) || flag;
    case 'p':
        return sem_trywait(&semaphores[object]);
    case 'V':
        return sem_post(&semaphores[object]) || flag;
    case 'b':
        return pthread_barrier_wait(&barrier) != 0;
    case 'r':
        return variables[object];
    case 'w':
        variables[object] = 1;
        return flag;
    case 'z':
        variables[object] = 0;
        return flag;
    case 'c':
        return !atomic_compare_exchange_strong(&variables[object], &expected, 1);
    case 's':
        while (!variables[object])
            continue;
        return flag;
    case 'g':
        return racy[object];
    case 'h':
        racy[object] = 1;
        return flag;
    default:
        return flag;
    }
}

static void *run_script(void *script)
{
    bool flag = false;
    for (const char *at = script; *at; at += 2) {
        assert(!(*at == '!' && flag));
        if (*at == '?' && flag)
            at += 2 * (at[1] - '0');
        else
            flag = perform(at[0], at[1] - '0', flag);
    }
    return NULL;
}

int main(int count, char **scripts)
{
    pthread_t threads[MAX_THREADS];
    for (int i = 0; i < OBJECTS; i++)
        sem_init(&semaphores[i], 0, i);
    pthread_barrier_init(&barrier, NULL, 2);
    for (int i = 1; i < count; i++)
        pthread_create(&threads[i], NULL, run_script, scripts[i]);
    for (int i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
