#define isalpha_(c) (i32)(((u32)(c) | 32) - 'a' < 26)
#define isalnum_(c) (isalpha_(c) | (i32)((u32)(c) - '0' < 10))

#ifdef __OPENCL_VERSION__
#define INLINED FUNCTION __attribute__((always_inline))
#else
#define INLINED FUNCTION
#endif

INLINED u64 cycles(void) {
    u64 now = 0;
#if COUNTER && defined(__OPENCL_VERSION__)
    asm volatile("mov.u64 %0, %%clock64;" : "=l"(now) : : "memory");
#elif COUNTER
    now = clock64();
#endif
    return now;
}

typedef union { T value; BITS bits; } Word;

// `zero` is 0, so this is x, whose range it keeps. But it must wait for the result before.
INLINED T after(Word x, Word before, BITS zero) {
    x.bits ^= before.bits & zero;
    return x.value;
}

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

// A step makes two calls on each of CHAINS chains. The control leaves out the first of the two,
// so the loop, the loads, the stores and the links between calls cost the same in both.
INLINED void passes(GLOBAL const T *RESTRICT xs, GLOBAL const T *RESTRICT x2s,
                    GLOBAL T *RESTRICT out, BITS zero, i32 calls, i32 iterations, bool control) {
    const u32 lanes = local_size();
    Word last[CHAINS];
    EACH(c, CHAINS) last[c].bits = 0;
#pragma unroll 1
    for (i32 i = 0; i < iterations; i++) {
#pragma unroll 1
        for (i32 k = 0; k < calls; k += UNROLL * 2 * CHAINS) {
            EACH(step, UNROLL) {
                const i32 first = k + step * 2 * CHAINS;
                Word in[2 * CHAINS], in2[2 * CHAINS], results[2 * CHAINS];
                // The first call waits for every load, so that none can move to behind a call.
                EACH(j, 2 * CHAINS) {
                    in[j].value = xs[first + j];
                    in2[j].value = ARGUMENTS == 2 ? x2s[first + j] : 0;
                    last[0].bits ^= (j ? in[j].bits : 0) ^ in2[j].bits;
                }
                EACH(j, 2 * CHAINS) {
                    const T x = after(in[j], last[j % CHAINS], zero);
#if ARGUMENTS == 2
                    const T x2 = after(in2[j], last[j % CHAINS], zero);
                    results[j].value = control && j < CHAINS ? x : CALL(x, x2);
#else
                    results[j].value = control && j < CHAINS ? x : CALL(x);
#endif
                    last[j % CHAINS] = results[j];
                }
                EACH(j, 2 * CHAINS) out[(first + j) * lanes] = results[j].value;
            }
        }
    }
}

KERNEL void run(GLOBAL const T *RESTRICT xs, GLOBAL const T *RESTRICT x2s, GLOBAL T *RESTRICT out,
                GLOBAL u64 *RESTRICT counter, BITS zero, i32 calls, i32 control, i32 iterations) {
    const u32 lane = local_id();
    const u64 start = cycles();
    if (control) passes(xs + lane, x2s + lane, out + lane, zero, calls, iterations, true);
    else passes(xs + lane, x2s + lane, out + lane, zero, calls, iterations, false);
    const u64 end = cycles();
    if (lane == 0) counter[0] = end - start;
}
