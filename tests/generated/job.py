"""The README's job through a client that openapi-python-client has just made."""

import json
import sys

from generated import Client, models
from generated.api.fitting import fit
from generated.api.models import get_catalog
from generated.api.predictions import predict
from generated.api.samples import add_samples, list_samples
from generated.api.sessions import create_session, list_sessions

url, name = sys.argv[1:]
client = Client(url, raise_on_unexpected_status=True, httpx_args={"trust_env": False})
x, y = [[row] for row in range(40)], ["no"] * 20 + ["yes"] * 20

session = models.NewSession(
    task=models.NewSessionTask.CLASSIFICATION, name=name, model=models.LinearOptions()
)
create_session.sync(client=client, body=session)
add_samples.sync(name, client=client, body=models.NewSamples(x=x, y=y))
assert list_samples.sync(name, client=client).y == y
assert list_sessions.sync(client=client).items

for family in get_catalog.sync(client=client).to_dict()["families"]:
    body = models.FitRequest.from_dict({"model": {"kind": family["kind"]}})
    assert isinstance(fit.sync(name, client=client, body=body), models.ModelView), family

reply = predict.sync(name, client=client, body=models.PredictRequest(x=[[1], [38]]))
problem = predict.sync("nothing", client=client, body=models.PredictRequest(x=[[1]]))
print(json.dumps({"prediction": reply.prediction, "refused": problem.status}))
