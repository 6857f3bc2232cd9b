"""The names of widely used packages, by which a question about one that is not installed is recognised.

Names that mostly mean a format, a protocol or a server, such as `yaml`, `cors` and `redis`, are left out.
"""

import re

_PYPI = """
aiofiles aiohttp airflow alembic altair anyio apscheduler arrow asyncpg attrs authlib beautifulsoup4 black bokeh boto3
botocore bottle cachetools catboost cattrs celery cherrypy click cython dagster dask django djangorestframework dramatiq
duckdb fabric faker falcon fastapi flake8 flask geopandas gevent gradio graphene grpcio gunicorn h5py httpcore httpx
huey hypercorn hypothesis invoke ipython isort jax jinja2 joblib jsonschema keras kivy kombu langchain lightgbm litestar
loguru lxml mako marshmallow matplotlib mkdocs mlflow mongoengine mypy networkx nltk nox numba numpy openpyxl orjson
pandas paramiko peewee pendulum pexpect pika pillow pipenv plotly poetry polars prefect psutil psycopg psycopg2 pyarrow
pydantic pygame pygments pyinstaller pyjwt pylint pymongo pymysql pypdf pyqt5 pyqt6 pyramid pyside6 pyspark pytest
python-dateutil python-docx pytz pyyaml quart reportlab requests rich ruff sanic scikit-image scikit-learn scipy scrapy
seaborn selenium setuptools shapely spacy sphinx sqlalchemy sqlmodel starlette statsmodels streamlit structlog sympy
tenacity tensorflow textual torch tornado tox tqdm transformers trio twisted typer urllib3 uvicorn wagtail watchdog
werkzeug wtforms xarray xgboost xlsxwriter
"""
_NPM = """
ajv angular astro axios body-parser bull bullmq chai chalk cheerio chokidar commander cypress d3 date-fns dayjs dotenv
drizzle-orm electron esbuild eslint execa express fastify formik gatsby got gulp handlebars hapi helmet hono immer
inquirer ioredis jest joi jquery jsdom jsonwebtoken knex koa ky lodash luxon mobx mocha moment mongoose multer mysql2
nock node-fetch nodemailer nodemon nuxt passport pino playwright pm2 postcss preact prettier prisma puppeteer ramda
react react-native react-router redux rollup rxjs sequelize sharp sinon superagent supertest svelte tailwindcss typeorm
undici vite vitest vue webpack winston yargs yup zod zustand
"""

REGISTRIES = dict.fromkeys(_PYPI.split(), "pypi") | dict.fromkeys(_NPM.split(), "npm")


def how_to_add(name: str, version: str | None = None, like: str | None = None) -> str:
    """Return a sentence with the command that adds a package, or one version of it. `like` is another's source."""
    version = version and version.removesuffix(".x")
    published = re.match(r"(pypi|npm):(@?[^@=]+)", like or "")
    registry, name = published.groups() if published else (REGISTRIES.get(name), name)
    if registry:
        pin = f"{'==' if registry == 'pypi' else '@'}{version}" if version else ""
        return f"Add it with `sempkg-agent add {registry}:{name}{pin}`."
    return f"Add it with `sempkg-agent add SOURCE --name {name}{f' --version {version}' if version else ''}`."
