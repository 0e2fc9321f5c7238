-- One workflow's instances that ended short. Those that run and complete never enter it.
CREATE INDEX instances_ended_short ON instances (workflow, state, id)
WHERE state = 'failed' OR state = 'interrupted' OR state = 'canceled' OR state = 'aborted';
