"""What a worker and beat start for monitoring. Other processes never send these signals."""

from celery import signals

from config.monitoring import heartbeats, logs, totals

# With a receiver here, Celery leaves Django's logging as it is.
signals.setup_logging.connect(logs.log_as_a_server)
# Its first warnings come before it sets up logging.
signals.celeryd_init.connect(logs.log_as_a_server)
signals.worker_ready.connect(totals.keep_saving)
signals.worker_ready.connect(heartbeats.watch_worker)
signals.beat_init.connect(heartbeats.watch_beat)
