import pytest

from payments.providers.registry import ADAPTERS
from tests.contracts.counter import ENVIRONMENT, Counter
from tests.payments.providers.scripted import ScriptedServer
from tests.support.fakes import running_fakes


@pytest.fixture(scope="package")
def fakes(tmp_path_factory):
    with running_fakes(tmp_path_factory.mktemp("fakes"), ENVIRONMENT) as sandbox:
        yield sandbox


@pytest.fixture
def sandbox(fakes):
    fakes.reset(wipe=True)
    fakes.webhooks(copies=0)
    fakes.configure(settle_seconds=0, one_refund_at_a_time=False)
    return fakes


@pytest.fixture(params=ADAPTERS)
def counter(request, sandbox):
    """Each provider in turn, unless the test names some with `only`."""
    return Counter(request.param, sandbox)


@pytest.fixture
def read_notifications(counter):
    """A function that has the fakes deliver their webhooks so far, and gives every notification."""
    with ScriptedServer() as receiver:
        for _ in range(100):
            receiver.reply({})

        def read_notifications():
            counter.sandbox.release_webhooks()
            counter.sandbox.webhooks(hold=True)
            return [counter.adapter.read_webhook(r.body, r.headers) for r in receiver.received]

        counter.sandbox.webhooks(copies=1, hold=True, service_url=receiver.url)
        yield read_notifications
        receiver.shutdown()
