/* The parts of a table's keys that are read on their own too. */
#pragma once

#include "config/schema.h"

extern const ScSection sc_quantization_section;
