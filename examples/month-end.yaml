# yaml-language-server: $schema=../schema/workflow.schema.json
#
# Start it with the last day of a month as its date. Once partner-drop has completed for that day,
# it has month-totals add the month up, asks for an approval, and only then writes the report.
workflow: month-end
tasks:
  - name: too-early
    when: instance.date != instance.date | month_end
    terminate: "{{ instance.date }} is not the last day of its month"
  - name: last-orders
    wait: { workflow: partner-drop }
    timeout: 12h
  - name: totals
    workflow: month-totals
    params:
      first: "{{ instance.date | month_start }}"
      last: "{{ instance.date }}"
  - name: sum
    sql:
      url: sqlite:sales.db
      run: SELECT sum(orders) AS orders, printf('%.2f', sum(amount)) AS amount FROM day_totals WHERE day LIKE :month
      with: { month: "{{ instance.date | format_date('%Y-%m') }}-%" }
  - name: sign-off
    human:
      message: >
        Close {{ instance.date | format_date('%B %Y') }} with {{ tasks.sum.outputs.orders }} orders,
        worth {{ tasks.sum.outputs.amount }}?
      approvers: [admin, controller]
      notify: finance@example.com
    timeout: 3d
  - name: report
    mapping:
      source: { url: "sqlite:sales.db", query: "SELECT * FROM day_totals WHERE day LIKE :month ORDER BY day" }
      with: { month: "{{ instance.date | format_date('%Y-%m') }}-%" }
      target: { file: "totals_{{ instance.date | format_date('%Y-%m') }}.csv" }
  - name: tell
    notification:
      to: finance@example.com
      subject: "{{ instance.date | format_date('%B %Y') }} was closed by {{ tasks['sign-off'].outputs.by }}"
      body: The next month ends on {{ instance.date | add_months(1) | month_end }}.
