from tests.cbir.submissions.test_repeats import copy_of, filled_in
from tests.gaze.studies.people import Person, design


def test_a_design_sent_twice_makes_one_study(pairs, admin_client):
    page = f"/collections/{pairs.pk}/studies/new/"
    form = filled_in(admin_client, page, **design(pairs))
    assert admin_client.post(page, form).url == admin_client.post(page, form).url
    assert pairs.studies.count() == 1


def test_withdrawing_twice_says_that_it_is_done(study):
    person = Person(study).join().finish()
    form = filled_in(person, study.path, erase=person.participant.viewer)
    for client in (copy_of(person), person, person):
        assert "You have withdrawn" in client.post(f"{study.path}leave/", form).text


def test_an_old_thank_you_tab_leaves_the_next_person_in_place(study):
    device = Person(study).join().finish()
    old_tab = filled_in(device, study.path, viewer=device.participant.viewer)
    device.post(f"{study.path}leave/", old_tab)
    consent = filled_in(device, study.path, consent="yes")
    device.post(f"{study.path}leave/", filled_in(device, study.path, viewer=old_tab["viewer"]))
    second = device.post(study.path, consent, follow=True).context["participant"]
    assert second != device.participant
    for form in (old_tab, {}):
        page = device.post(f"{study.path}leave/", form, follow=True)
        assert page.context["participant"] == second
