# Fails at a bad value, part way through a load. The partner then sends a mended file, and Recover
# loads the rest of it: the rows before the checkpoint are not loaded again.
workflow: partner-orders
recovery: manual
parameters:
  partner: north
tasks:
  - name: fetch
    command: |
      mkdir -p "drop/$REPRISE_INSTANCE"
      awk -v last=1000 -f make-orders.awk > "drop/$REPRISE_INSTANCE/morning.csv"
      awk -v first=1001 -v last=200000 -v bad=150001 -f make-orders.awk > "drop/$REPRISE_INSTANCE/evening.csv"
      echo "Fetched 200000 orders from $PARAM_PARTNER."
  - name: load-morning
    mapping:
      source: { file: "drop/{{ instance.id }}/morning.csv" }
      target: { url: "sqlite:partners.db", table: "orders_{{ params.partner }}" }
  - name: load
    mapping:
      source: { file: "drop/{{ instance.id }}/evening.csv" }
      target: { url: "sqlite:partners.db", table: "orders_{{ params.partner }}" }
      commit_rows: 20000
  - name: archive
    command: rm -r "drop/$REPRISE_INSTANCE"
on_failure:
  - name: ask-partner
    command: |
      awk -v first=1001 -v last=200000 -f make-orders.awk > "drop/$REPRISE_INSTANCE/evening.csv"
      echo "The partner has sent a mended file. Press Recover."
