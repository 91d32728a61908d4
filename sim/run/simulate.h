#pragma once

#include "sim/run/run.h"
