# Prints made-up orders as CSV, numbered `first` (or 1) to `last`. Order `bad` has a letter O for a zero.
BEGIN {
    split("new paid shipped returned", status, " ")
    print "id,customer,placed_on,status,amount"
    for (i = first ? first : 1; i <= last; i++) {
        customer = (i == bad) ? "12O4" : i * 7919 % 5000
        printf "%d,%s,2026-%02d-%02d,%s,%d.%02d\n", i, customer, i % 12 + 1, i % 28 + 1, status[i % 4 + 1], i * 31 % 900, i % 100
    }
}
