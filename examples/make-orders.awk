# Prints `rows` made-up orders as CSV.
BEGIN {
    split("new paid shipped returned", status, " ")
    print "id,customer,placed_on,status,amount"
    for (i = 1; i <= rows; i++) {
        printf "%d,%d,2026-%02d-%02d,%s,%d.%02d\n", i, i * 7919 % 5000, i % 12 + 1, i % 28 + 1, status[i % 4 + 1], i * 31 % 900, i % 100
    }
}
