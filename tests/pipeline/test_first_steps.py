from agent.sandbox import call, steps


def test_the_first_request_for_a_trivial_task_is_small(world):
    world.task("Say hello")
    world.tick()
    assert world.claude.requests[0].size <= 6000


def test_an_owners_mail_gets_one_answer_in_its_thread(world):
    world.claude.script = steps(call("reply", body="Four."))
    mail = world.gmail.deliver("What is two and two?")
    world.tick(3)
    assert [(each.text.strip(), each.thread_id) for each in world.gmail.sent] == [
        ("Four.", world.gmail.get(mail).thread_id)
    ]
    assert "morrow-handled" in world.gmail.labels(mail)
