#define READ 1
#define COPY 2
#define TRIAD 3

// A work-group takes one block of each array, and each work-item PER_ITEM vectors of that block.
#define EACH_VECTOR(i) \
    _Pragma("unroll") for (u64 k = 0, i = group_id() * (PER_ITEM * GROUP) + local_id(); \
                           k < PER_ITEM; k++, i += GROUP)

#if OPERATION == READ
// The bits are summed as integers, so the total is exact and every word counts in it.
KERNEL void run(GLOBAL const V *RESTRICT b, GLOBAL const V *RESTRICT c, GLOBAL T *RESTRICT sums) {
    SHARED T partial[GROUP];
    V sum = splat(0);
    EACH_VECTOR(i) sum = sum + b[i] + c[i];
    partial[local_id()] = lane_sum(sum);
    for (u32 reach = GROUP / 2; reach > 0; reach /= 2) {
        sync_group();
        if (local_id() < reach) partial[local_id()] += partial[local_id() + reach];
    }
    if (local_id() == 0) sums[group_id()] = partial[0];
}
#elif OPERATION == COPY
KERNEL void run(GLOBAL V *RESTRICT a, GLOBAL const V *RESTRICT b) {
    EACH_VECTOR(i) a[i] = b[i];
}
#elif OPERATION == TRIAD
KERNEL void run(GLOBAL V *RESTRICT a, GLOBAL const V *RESTRICT b, GLOBAL const V *RESTRICT c) {
    EACH_VECTOR(i) a[i] = b[i] + splat((T)SCALAR) * c[i];
}
#endif
