#include "tools/cli/cli.h"

int main(int argc, char **argv)
{
    return scsim_main(argc, argv, NULL);
}
