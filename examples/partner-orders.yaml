# Fails at a broken row, part way through a load. The partner then sends a mended file, and Recover
# loads the rest of it: the rows before the checkpoint are not loaded again.
workflow: partner-orders
recovery: manual
parameters:
  partner: north
tasks:
  - name: fetch
    command: |
      mkdir -p drop
      awk -v rows=200000 -f make-orders.awk | sed '150001s/$/,gift/' > "drop/$REPRISE_INSTANCE.csv"
      echo "Fetched 200000 orders from $PARAM_PARTNER."
  - name: load
    mapping:
      source: { file: "drop/{{ instance.id }}.csv" }
      target: { url: "sqlite:partners.db", table: "orders_{{ params.partner }}" }
      commit_rows: 20000
  - name: archive
    command: rm "drop/$REPRISE_INSTANCE.csv"
on_failure:
  - name: ask-partner
    command: |
      awk -v rows=200000 -f make-orders.awk > "drop/$REPRISE_INSTANCE.csv"
      echo "The partner has sent a mended file. Press Recover."
