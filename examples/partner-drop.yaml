# yaml-language-server: $schema=../schema/workflow.schema.json
#
# Waits for a partner's file of the day, such as drop/orders_20270131.csv with the fields id and
# amount. It loads that to a staging table, merges it, archives it and mails the count.
workflow: partner-drop
recovery: automatic
max_running: 1
timeout: 8h
tasks:
  - name: arrive
    wait:
      file: "drop/orders_{{ instance.date | format_date('%Y%m%d') }}.csv"
      stable_for: 10s
    timeout: 6h
  - name: stage
    mapping:
      source: { file: "{{ tasks.arrive.outputs.file }}" }
      target: { url: "sqlite:sales.db", table: staged_orders, mode: replace }
  - name: merge
    sql:
      url: sqlite:sales.db
      run: |
        CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, amount NUMERIC, day TEXT);
        INSERT INTO orders SELECT id, amount, :day FROM staged_orders WHERE true
        ON CONFLICT (id) DO UPDATE SET amount = excluded.amount
      with: { day: "{{ instance.date }}" }
  - name: archive
    move:
      from: "{{ tasks.arrive.outputs.file }}"
      to: "archive/{{ instance.date | format_date('%Y-%m') }}/"
  - name: tell
    notification:
      to: ops@example.com
      subject: "{{ tasks.merge.rows }} orders merged for {{ instance.date }}"
      body: The file is now {{ tasks.archive.outputs.file }}. See {{ instance.url }}
on_failure:
  - name: page
    notification:
      to: oncall@example.com
      subject: "partner-drop: {{ failure.task }} failed"
      body: "{{ failure.error }}"
