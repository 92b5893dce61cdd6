static _Thread_local int total;

int record(int reading) {
    return total += reading;
}
