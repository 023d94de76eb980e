/* The kinds of CPU that code is generated for. */
#ifndef OPS_BASE_TARGET_H
#define OPS_BASE_TARGET_H

typedef struct {
    const char *name; /* as SLEEF spells it */
    int vector_bytes;
    const char *flags; /* what tells the compiler */
    /* SLEEF's routines whose results do not depend on the vector's width or on its other lanes:
     * "finz" with fused multiply-adds, "cinz" without. */
    const char *math_family;
} Target;

/* Each runs the code of those before it. */
extern const Target targets[];
extern const int target_count;

/* The last of `targets` that this CPU runs. */
int target_detect(void);

#endif
