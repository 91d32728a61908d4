/* Parallel loops and tasks. All of the library's threads come from here, and so from OpenMP's pool.
 */
#pragma once

/* Calls `job` for each number from 0 to count - 1, on up to `threads` threads, and returns when all
 * are done. The caller is one of the threads. A loop inside another parallel loop uses one. */
void sc_parallel_for(int threads, int count, void (*job)(void *data, int number), void *data);

/* Calls `body` on this thread. Up to `threads` - 1 others run the tasks that it starts. All of
 * those have ended when it returns. */
void sc_with_tasks(int threads, void (*body)(void *data), void *data);

/* Starts a task, which learns its thread's number. `data` also names it. */
void sc_task_start(void (*task)(void *data, int thread), void *data);

/* Runs this task or others until this one has ended. */
void sc_task_wait(void *data);

/* Ends the calling thread's idle workers, so that the process can fork safely. */
void sc_parallel_release_threads(void);
