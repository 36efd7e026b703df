#pragma clang diagnostic ignored "-Wformat"

kernel void prints(global int *failed)
{
    printf("%d|%5u|%-4x|%ld|%c|%%\n", -1 + ZERO, 42u, 255, -(1L << 40), 'z');
    printf("%.2f|%e|%s|%s\n", 1.5f, 1e100, "text", ZERO ? "yes" : "no");
    printf("%v4hhd|%.1v3hlf|%#v2lx|%hd\n", (char4)(1, -2, 3, -4), (float3)(1, 2, 3), (ulong2)(1, 255), (short)-7);
    printf("%d|%d\n", (ap_int<9>)511, (ap_uint<9>)511);
}
