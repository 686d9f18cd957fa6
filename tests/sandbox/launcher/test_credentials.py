import json

from sandbox.launcher.credentials import load_credentials
from sandbox.launcher.folder import write_private
from sandbox.providers.catalogue import accounts_in

# What the first release kept.
RELEASED = (
    *("SECRET_KEY", "PAYONCE_METRICS_TOKEN", "admin_password", "PAYSTACK_SECRET_KEY"),
    *("STRIPE_SECRET_KEY", "STRIPE_WEBHOOK_SECRET", "WAVE_API_KEY", "WAVE_WEBHOOK_SECRET"),
    *("FLUTTERWAVE_SECRET_KEY", "FLUTTERWAVE_WEBHOOK_SECRET"),
)


def test_an_added_account_gets_keys_of_its_own_and_every_key_is_kept(tmp_path):
    path, saved = tmp_path / "credentials.json", {name: f"old {name}" for name in RELEASED}
    path.write_text(json.dumps(saved))
    assert load_credentials(path, accounts_in({})) == saved

    accounts = accounts_in({"PAYONCE_ACCOUNTS": "wave_ci,wave_ml,paystack_gh"})
    first = load_credentials(path, accounts)
    assert first.items() >= saved.items()
    assert first.keys() - saved.keys() == {
        *("WAVE_CI_API_KEY", "WAVE_CI_WEBHOOK_SECRET", "WAVE_ML_API_KEY", "WAVE_ML_WEBHOOK_SECRET"),
        "PAYSTACK_GH_SECRET_KEY",
    }
    assert len(set(first.values())) == len(first)
    write_private(path, first)
    assert load_credentials(path, accounts) == load_credentials(path, accounts_in({})) == first
