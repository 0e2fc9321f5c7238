# Prints made-up orders as CSV, numbered `first` (or 1) to `last`. Order `bad` has a letter O in its amount.
BEGIN {
    split("new paid shipped returned", status, " ")
    print "id,customer,placed_on,status,amount"
    for (i = first ? first : 1; i <= last; i++) {
        amount = (i == bad) ? "12.5O" : sprintf("%d.%02d", i * 31 % 900, i % 100)
        printf "%d,%d,2026-%02d-%02d,%s,%s\n", i, i * 7919 % 5000, i % 12 + 1, i % 28 + 1, status[i % 4 + 1], amount
    }
}
