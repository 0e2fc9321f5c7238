# The warehouse's folder appears only after the load has first tried it. Reprise waits for the retry
# interval, and recovers by itself.
workflow: late-warehouse
recovery: automatic
tasks:
  - name: fetch
    command: mkdir -p drop && awk -v last=50000 -f make-orders.awk > "drop/$REPRISE_INSTANCE.csv"
  - name: mount
    after: [fetch]
    command: sleep 10 && mkdir -p "mounts/$REPRISE_INSTANCE" && echo "The volume is mounted."
  - name: load
    after: [fetch]
    mapping:
      source: { file: "drop/{{ instance.id }}.csv" }
      target: { url: "sqlite:mounts/{{ instance.id }}/warehouse.db", table: orders }
