# A command that fails twice, and is mended by its own `retry`. Its output reaches the next task.
workflow: flaky-export
tasks:
  - name: export
    command: |
      if [ "$REPRISE_ATTEMPT" -lt 3 ]; then echo "The export service is busy." >&2; exit 75; fi
      echo "Exported 42 reports."
      echo "reports=42" >> "$REPRISE_OUTPUT"
    retry: { attempts: 2, interval: 3s }
  - name: publish
    command: echo "Published $REPORTS reports."
    env: { REPORTS: "{{ tasks.export.outputs.reports }}" }
