#pragma once

#include "spec/generator.h"
#include "spec/spec.h"

// Varied values inside the operator's domain, for an input that names none.
generator domain_generator(const spec_case *entry, const char *input_name);
