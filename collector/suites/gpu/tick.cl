// As close to an empty kernel as one can be that proves it ran: nothing waits for the atomic.
#ifdef TOUCH
KERNEL void run(GLOBAL u32 *count, GLOBAL u32 *fresh) {
    fresh[0] = 1;
#else
KERNEL void run(GLOBAL u32 *count) {
#endif
    atomic_add(count, 1u);
}
