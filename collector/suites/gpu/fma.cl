// CHAINS independent chains of x = x * factor + addend, UNROLL steps an iteration.
KERNEL void run(GLOBAL const V *RESTRICT start, GLOBAL V *RESTRICT out, T factor, T addend,
                i32 iterations) {
    const V a = splat(factor), b = splat(addend);
    V x[CHAINS];
#pragma unroll
    for (int k = 0; k < CHAINS; k++) x[k] = start[(u32)global_id() % STARTS * CHAINS + k];
#pragma unroll 1
    for (i32 i = 0; i < iterations; i++) {
#pragma unroll
        for (int step = 0; step < UNROLL; step++) {
#pragma unroll
            for (int k = 0; k < CHAINS; k++) x[k] = fma(x[k], a, b);
        }
    }
#pragma unroll
    for (int k = 1; k < CHAINS; k++) x[0] = x[0] + x[k];
    out[global_id()] = x[0];
}
