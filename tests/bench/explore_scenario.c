/* Three threads each lock a mutex of their own and then a shared one, twice: 205,696,602 schedules in 90 classes. */
#include <assert.h>
#include <pthread.h>

enum {
    THREADS = 3,
    ROUNDS = 2,
};

static pthread_mutex_t own[THREADS], shared;
static int count;

static void *work(void *mutex)
{
    for (int round = 0; round < ROUNDS; round++) {
        pthread_mutex_lock(mutex);
        pthread_mutex_unlock(mutex);
        pthread_mutex_lock(&shared);
        count++;
        pthread_mutex_unlock(&shared);
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, &own[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert(count == THREADS * ROUNDS);
    return 0;
}
