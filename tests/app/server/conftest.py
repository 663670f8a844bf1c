import pytest

from tests.support.served import Served


@pytest.fixture
def serve(library):
    served = []
    yield lambda library=library, key="": served.append(Served(library, key)) or served[-1]
    for each in served:
        each.http.close()
        each.listener.close()
        each.service.worker.close(10)


@pytest.fixture
def api(serve, library, tiny_vision):
    library.install(tiny_vision)
    return serve()
