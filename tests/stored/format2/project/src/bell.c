#include "bell.h"

/* Implements REQ-2 */
void ring(int seconds) {
    start_hammer(seconds);
}
