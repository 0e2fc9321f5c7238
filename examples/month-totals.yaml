# yaml-language-server: $schema=../schema/workflow.schema.json
#
# Adds up the orders of each day from `first` to `last`. month-end runs it as a task.
workflow: month-totals
max_running: 1
parameters:
  first: null
  last: null
tasks:
  - name: add-up
    sql:
      url: sqlite:sales.db
      run: |
        CREATE TABLE IF NOT EXISTS day_totals (day TEXT PRIMARY KEY, orders INTEGER, amount NUMERIC);
        DELETE FROM day_totals WHERE day BETWEEN :first AND :last;
        INSERT INTO day_totals
        SELECT day, count(*), sum(amount) FROM orders WHERE day BETWEEN :first AND :last GROUP BY day
      with: { first: "{{ params.first }}", last: "{{ params.last }}" }
