/* When values live, and so which may be written over others. */
#ifndef SHARDING_PLAN_LIFETIMES_H
#define SHARDING_PLAN_LIFETIMES_H

#include "sharding/plan/plan.h"

/* Works out Allocation.producer and last_use again. */
void plan_find_lifetimes(Plan *plan);

bool step_uses(const Step *step, int value);

/* Whether write `w` of step `s` may go into the buffer of value `old`. */
bool plan_may_overwrite(const Plan *plan, int s, int w, int old);

/* The values that a write might go over: its base, or else what it reads. Some are NONE. */
int write_choice_count(const Stage *stage, int write);
int write_choice(const Stage *stage, int write, int choice);

#endif
