use machine::{Effect, Job};
use model::FailureClass::Other;

use crate::rig::Rig;

#[test]
fn assignment_that_is_left_out_the_second_time_takes_its_value_back() {
    let file = "workflow: flow\ntasks:\n  - { name: first, assignment: { a: 1 } }\n  \
        - { name: second, when: variables.v == 'on', assignment: { a: 2 } }\n  \
        - { name: work, command: x, env: { A: '{{ vars.a }}' } }\n";
    let mut rig = Rig::with_variable(file, Some("on"));
    rig.fail(Other);
    rig.variables.insert("v".into(), "off".into());
    let effects = rig.recover_from(Some("second")).effects;
    let [
        Effect::Run {
            job: Job::Command { env, .. },
            ..
        },
    ] = effects.as_slice()
    else {
        panic!("{effects:?}");
    };
    assert_eq!(env[0].1, "1");
}
