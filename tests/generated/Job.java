import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;

/** A fit and a prediction through Java's default client, which offers HTTP/2 each time. */
class Job {
  static final HttpClient CLIENT = HttpClient.newHttpClient();

  static void post(String url, BodyPublisher body) throws Exception {
    var request = HttpRequest.newBuilder(URI.create(url)).POST(body).build();
    System.out.println(CLIENT.send(request, BodyHandlers.ofString()).body());
  }

  public static void main(String[] arguments) throws Exception {
    String url = arguments[0], name = arguments[1];
    var tree = BodyPublishers.ofString("{\"model\": {\"kind\": \"tree\"}}");
    var rows = BodyPublishers.ofString("{\"x\": [[1], [38]]}");
    post(url + "/v1/sessions/" + name + "/fit", tree);
    post(url + "/v1/models/" + name + "/predict", rows);
    // With no length, it is sent in chunks.
    post(url + "/v1/models/" + name + "/predict", BodyPublishers.fromPublisher(rows));
  }
}
