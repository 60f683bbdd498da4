/* Names, labels and yield points for `engine explore`. See interleavings.md.
 *
 *     explore_thread("writer");
 *     explore_name(&store->lock, "version");
 *     explore_label("give out a seqno");
 *     pthread_mutex_lock(&store->lock);
 *
 * `engine cc` finds this header and defines ENGINE_EXPLORE. In any other build the calls compile to nothing, and
 * their arguments are not evaluated. Every text is copied. */
#ifndef ENGINE_EXPLORE_H
#define ENGINE_EXPLORE_H

#ifdef ENGINE_EXPLORE

#ifdef __cplusplus
extern "C" {
#endif

/* Names the calling thread. */
void explore_thread(const char *name);

/* Names the lock, condition variable, semaphore or variable at this address. */
void explore_name(const volatile void *object, const char *name);

/* Labels the calling thread's next operation, for traces and --filter. An unlock has the label of its lock, unless it
 * is given one of its own. */
void explore_label(const char *label);

/* A labelled decision point. Yield points are taken to depend on each other, so every order of them is tried: put one
 * before each use of shared state that the compiler cannot see, such as a file. */
void explore_yield(const char *label);

#ifdef __cplusplus
}
#endif

#else

#define explore_thread(name) ((void)sizeof(!(name)))
#define explore_name(object, name) ((void)sizeof(!(name)), (void)sizeof((const volatile void *)(object)))
#define explore_label(label) ((void)sizeof(!(label)))
#define explore_yield(label) ((void)sizeof(!(label)))

#endif
#endif
