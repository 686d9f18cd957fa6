from django.conf import settings
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families


def parse(text):
    """Each series' value, under a name like `payonce_running{beat}`."""
    return {
        sample.name + ("{" + ",".join(sample.labels.values()) + "}").replace("{}", ""): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def scrape():
    bearer = {"Authorization": f"Bearer {settings.PAYONCE_METRICS_TOKEN}"}
    return parse(Client().get("/metrics", headers=bearer).text)
