# Fetches a file, loads it and counts it. Kill Reprise during the load: it goes on from its checkpoint.
workflow: nightly-orders
recovery: automatic
schedule: { cron: "30 2 * * *", except: [sun], alert: { not_completed_after: 1h } }
parameters:
  rows: 200000
tasks:
  - name: fetch
    command: |
      mkdir -p drop
      awk -v last="$PARAM_ROWS" -f make-orders.awk > "drop/orders_$REPRISE_DATE.csv"
      echo "Fetched $PARAM_ROWS orders."
    timeout: 10m
  - name: load
    mapping:
      source: { file: "drop/orders_{{ instance.date }}.csv" }
      target: { url: "sqlite:warehouse.db", table: orders }
  - name: count
    assignment: { loaded: tasks.load.written }
  - name: tell
    when: vars.loaded == 0
    notification:
      to: ops@example.com
      subject: "No orders on {{ instance.date }}"
      body: See {{ instance.url }}
