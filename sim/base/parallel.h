/* Parallel loops. All of the library's threads come from here, and so from OpenMP's pool. */
#pragma once

/* Calls `job` for each number from 0 to count - 1, on up to `threads` threads, and returns when all
 * are done. The caller is one of the threads. A loop inside another parallel loop uses one. */
void sc_parallel_for(int threads, int count, void (*job)(void *data, int number), void *data);

/* Ends the calling thread's idle workers, so that the process can fork safely. */
void sc_parallel_release_threads(void);
