// Other side of huge-stack-frames: makes an address escape.
void touch(void *p) {}
