"""Example questions. One is shown only after the engine has answered it from the index in use."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from itertools import islice

from cbsqa.engine import Engine
from cbsqa.errors import InputError
from cbsqa.text import Bilingual, Language
from cbsqa.web.graph_hints import example_questions
from cbsqa.web.service import Service

_SHOWN = 4
_TABLES_TRIED = 12
_GRAPH_QUESTIONS_TRIED = 20
_WAIT_SECONDS = 3.0
_CANDIDATES = (
    Bilingual("Hoeveel inwoners had Amsterdam in 2020?", "What was the population of Amsterdam in 2020?"),
    Bilingual("Gemiddelde verkoopprijs van woningen in Breda", "Average house price in Breda"),
    Bilingual("Werkloosheidspercentage sinds 2015", "Unemployment rate since 2015"),
    Bilingual(
        "Top 5 gemeenten met de hoogste verkoopprijs van woningen", "Top 5 municipalities by average house price"
    ),
    Bilingual("Hoeveel faillissementen waren er in 2023?", "How many bankruptcies were there in 2023?"),
    Bilingual("Hoe hoog is het consumentenvertrouwen?", "What is the level of consumer confidence?"),
)


class Examples:
    def __init__(self, service: Service) -> None:
        self._service, self._lock = service, threading.Lock()
        self._found: dict[Language, list[str]] = {"nl": [], "en": []}
        self._searches: dict[Language, Future[None]] = {}
        self._subject: object = None

    def _follow(self) -> None:
        """Starts afresh when the folder gets an index of something else."""
        subject = self._service.engine.backend.index.manifest.origin
        with self._lock:
            if subject != self._subject:
                self._subject, self._found, self._searches = subject, {"nl": [], "en": []}, {}

    def known(self, language: Language) -> list[str]:
        self._follow()
        return list(self._found[language])

    def get(self, language: Language) -> list[str]:
        """The first call starts the search, as does a call after the source failed it. None waits long."""
        self._follow()
        with self._lock:
            search = self._searches.get(language)
            if search is None or (search.done() and search.exception()):
                search = self._searches[language] = self._service.workers.submit(self._search, language)
        wait([search], _WAIT_SECONDS)
        return self.known(language)

    @staticmethod
    def _candidates(engine: Engine, language: Language) -> Iterator[str]:
        if engine.is_graph:
            whole = engine.graph.index.whole
            yield from islice(example_questions(whole, language), _GRAPH_QUESTIONS_TRIED) if whole else ()
            return
        yield from (candidate.say(language) for candidate in _CANDIDATES)
        graph = engine.index.graph
        for table in map(graph.table, islice(graph.table_ids, _TABLES_TRIED)):
            yield from (measure.title for measure in table.measures[:2])

    def _search(self, language: Language) -> None:
        found = self._found[language]
        for question in self._candidates(self._service.engine, language):
            if len(found) == _SHOWN:
                return
            try:
                if question not in found and self._service.engine.ask(question).status == "answer":
                    found.append(question)
            except InputError:
                continue
