// Rust's standard library needs this function of Windows, which Wine has only since release 8.15.

#include <stddef.h>

unsigned char SystemFunction036(void *bytes, unsigned long len);

__declspec(dllexport) int ProcessPrng(unsigned char *bytes, size_t len) {
    return SystemFunction036(bytes, (unsigned long)len);
}
