# Elasticsearch, Kibana and pivotlink's service for one machine.
# docs/elasticsearch.md and docs/serving.md say how to use them.
name: pivotlink

x-elasticsearch-image: &elasticsearch-image elasticsearch:9.5.7
x-elastic-password: &elastic-password ${PIVOTLINK_ES_PASSWORD:?set it to a password for the user elastic}
x-kibana-password: &kibana-password ${KIBANA_PASSWORD:?set it to a password of letters and digits for Kibana's own account}

services:
  elasticsearch:
    image: *elasticsearch-image
    environment:
      ELASTIC_PASSWORD: *elastic-password
      ES_JAVA_OPTS: -Xms${ES_HEAP:-2g} -Xmx${ES_HEAP:-2g}
      discovery.type: single-node
      xpack.security.enabled: "true"
      # The port is open to this machine alone. Turn TLS on before publishing it further.
      xpack.security.http.ssl.enabled: "false"
    ports:
      - 127.0.0.1:9200:9200
    volumes:
      - data:/usr/share/elasticsearch/data
    healthcheck:
      test:
        - CMD-SHELL
        - >-
          curl -fs -o /dev/null -u "elastic:$$ELASTIC_PASSWORD"
          "http://localhost:9200/_cluster/health?wait_for_status=yellow&timeout=5s"
      interval: 10s
      timeout: 10s
      retries: 30

  # Kibana refuses to run as elastic, so its own account gets a password first.
  kibana-account:
    image: *elasticsearch-image
    depends_on:
      elasticsearch:
        condition: service_healthy
    environment:
      ELASTIC_PASSWORD: *elastic-password
      KIBANA_PASSWORD: *kibana-password
    entrypoint:
      - bash
      - -c
      - >-
        curl -fsS --retry 30 --retry-delay 2 -u "elastic:$$ELASTIC_PASSWORD"
        -H "Content-Type: application/json" -d "{\"password\":\"$$KIBANA_PASSWORD\"}"
        http://elasticsearch:9200/_security/user/kibana_system/_password

  kibana:
    image: kibana:9.5.7
    depends_on:
      kibana-account:
        condition: service_completed_successfully
    environment:
      ELASTICSEARCH_HOSTS: http://elasticsearch:9200
      ELASTICSEARCH_USERNAME: kibana_system
      ELASTICSEARCH_PASSWORD: *kibana-password
      XPACK_ENCRYPTEDSAVEDOBJECTS_ENCRYPTIONKEY: ${KIBANA_ENCRYPTION_KEY:?set it to 32 or more random characters}
    ports:
      - 127.0.0.1:5601:5601
    healthcheck:
      test: [CMD, curl, -fs, -o, /dev/null, "http://localhost:5601/api/status"]
      interval: 10s
      timeout: 10s
      retries: 30

  # Started only when named, since it needs an index to have been built.
  pivotlink:
    profiles: [serve]
    build:
      context: ..
      dockerfile: docker/Dockerfile
    command:
      - serve
      - --host=0.0.0.0
      - --allow-host=pivotlink
      - --index=http://elasticsearch:9200/${PIVOTLINK_INDEX_NAME:-kb}
    depends_on:
      elasticsearch:
        condition: service_healthy
    environment:
      # Without a token, the server refuses to start.
      PIVOTLINK_TOKEN: ${PIVOTLINK_TOKEN:-}
      PIVOTLINK_ES_USER: elastic
      PIVOTLINK_ES_PASSWORD: *elastic-password
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - cache:/cache
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  cache:
  data:
