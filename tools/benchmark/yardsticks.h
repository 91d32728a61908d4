/* Plain C that does the jobs of the simulator, to measure the host against. */
#pragma once

typedef struct {
    double lookup;   /* seconds per ID: its row is added to its sample's sum */
    double training; /* that, and an Adagrad update of the row */
} NativeSeconds;

NativeSeconds native_seconds(void);

/* Per 64-bit key. */
double qsort_seconds(void);
