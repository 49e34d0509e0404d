from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.auth.models import User

from cbir.invitations.links import find_open, invite
from cbir.library.models import Collection, Role


@pytest.fixture
def member(db):
    birds = Collection.objects.create(name="birds")
    return birds.members.create(user=User.objects.create(username="ada"), role=Role.OWNER)


def link_by(member):
    return invite(member.collection, member.user, Role.OWNER, 1)


def change(row, **fields):
    vars(row).update(fields)
    row.save()


@pytest.mark.parametrize("how", ["demoted", "removed"])
def test_a_link_does_not_revive_with_the_role(member, how):
    elsewhere = Collection.objects.create(name="fish").members.create(
        user=member.user, role=Role.OWNER
    )
    link, other = link_by(member), link_by(elsewhere)
    if how == "demoted":
        change(member, role=Role.EDITOR)
    else:
        member.delete()
    change(member, role=Role.OWNER)
    assert not find_open(link)
    assert find_open(other)


@pytest.mark.parametrize("power", ["is_active", "is_superuser"])
def test_nor_with_the_account(member, power):
    change(member.user, is_superuser=True)
    link = link_by(member)
    change(member, role=Role.VIEWER)
    assert find_open(link)
    change(member.user, **{power: False})
    change(member.user, **{power: True})
    assert not find_open(link)


def test_the_upgrade_withdraws_those_that_had_lapsed(member):
    members = member.collection.members
    ben = members.create(user=User.objects.create(username="ben"), role=Role.OWNER)
    lapsed, good = link_by(member), link_by(ben)
    members.filter(pk=member.pk).update(role=Role.EDITOR)
    import_module("cbir.invitations.migrations.0002_withdraw_lapsed").withdraw_lapsed(apps, None)
    members.update(role=Role.OWNER)
    assert not find_open(lapsed)
    assert find_open(good)
