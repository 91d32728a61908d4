#include <scsim.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    const char *settings[] = {"machine.preset=v6e", "steps=1", NULL};
    ScsimReport *report = scsim_run(argv[argc - 1], settings, SCSIM_TIMING_ONLY, 0);
    if (scsim_error(report) != NULL)
        return fprintf(stderr, "%s\n", scsim_error(report)), 1;
    printf("%.1f us a step\n", 1e6 * scsim_number(report, "step_seconds"));
    scsim_free(report);
}
